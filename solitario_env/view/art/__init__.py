"""The drawings of the cards and of the table's furniture."""
