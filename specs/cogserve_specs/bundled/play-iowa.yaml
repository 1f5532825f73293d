# For `cogserve record`: 100 cards from the original decks.
name: The card game
task: {kind: iowa}
