"""Several pipelines side by side, behind one wide stream."""
