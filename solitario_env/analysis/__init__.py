"""Why games were lost: reviews, hindsight, advice and diagnosis."""
