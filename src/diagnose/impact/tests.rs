//! Previews on small clusters.
