//! A chunk's kernel values, kept between the many sums of one solve.

use std::sync::{Mutex, PoisonError};

use banach_optim::{Query, RowSums};
use faer::Mat;

use super::Terms;
use crate::free::Streamed;
use crate::train::{Samples, Settings, TrainError};

/// Kernel values are kept if there are no more than this, or than the rows have values.
const FEW_VALUES: usize = 1 << 20;

/// What one chunk keeps from one request to the next. Losing it costs only time.
#[derive(Debug, Default)]
pub struct Cache(Mutex<Option<(Terms, Mat<f64>)>>);

impl Cache {
    /// The chunk's share of a sum over these terms.
    pub(super) fn sum(
        &self,
        chunk: &Samples<'_>,
        (terms, query): (&Terms, &Query),
        settings: &Settings,
    ) -> Result<Vec<f64>, TrainError> {
        // No lock is held during the work, and a request that overlaps this one finds nothing.
        let slot = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let kept = slot().take().filter(|(kept, _)| kept == terms);
        let (terms, columns) = match kept {
            Some(kept) => kept,
            None => {
                let model = &terms.expansion()?;
                if chunk.len() * model.terms() > FEW_VALUES.max(chunk.rows().values().len()) {
                    let rows = Streamed {
                        samples: chunk,
                        model,
                        settings,
                        observer: &(),
                    };
                    return Ok(rows.sum(query)?);
                }
                (terms.clone(), model.columns(chunk.rows())?)
            }
        };
        let loss = settings.build_loss();
        let sum = query.answer(&chunk.problem(&*loss, settings.bias)?, columns.as_ref())?;
        *slot() = Some((terms, columns));
        Ok(sum)
    }
}
