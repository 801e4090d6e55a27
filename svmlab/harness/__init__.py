"""What every study runs on: the result store, parallel tasks, and the ledger of claims."""
