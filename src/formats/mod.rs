//! Outside files to model types, one file per format.
