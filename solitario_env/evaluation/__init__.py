"""Playing many games: ratings, comparisons and reports."""
