"""Why games were lost: reviews, hindsight and advice."""
