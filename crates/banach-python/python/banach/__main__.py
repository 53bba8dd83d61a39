"""The `banach` command."""

import sys

from ._banach import command


def main() -> int:
    return command(["banach", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
