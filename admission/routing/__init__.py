"""Works out a card's status from the matrix's requirements and the facts of the moment."""
