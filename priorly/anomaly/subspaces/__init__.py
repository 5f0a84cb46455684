"""An ensemble of detectors, each on some of the columns."""
