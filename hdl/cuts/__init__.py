"""Where text can be divided with no change to its ids. `golden.cuts` is the software twin."""
