//! Parts of models that compose: effects, series and fields.
