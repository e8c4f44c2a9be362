"""The policies: a folder for each kind, with its class beside its compiled engine."""
