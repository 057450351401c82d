"""From captions to instances of interest: nouns, candidates, choices and splits."""
