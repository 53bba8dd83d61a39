import re


def test_the_examples_run_in_order(root, tmp_path, monkeypatch, cluster):
    page = (root / "docs/python.md").read_text(encoding="utf-8")
    examples = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    assert len(examples) >= 4
    (tmp_path / "datasets").symlink_to(root / "datasets")
    monkeypatch.chdir(tmp_path)
    # The page's own cluster would be slow to start, and would open a dashboard.
    monkeypatch.setattr("distributed.LocalCluster", lambda **_: cluster)
    names = {}
    for example in examples:
        exec(example, names)
    names["client"].close()
