"""From files to judged rows: what each file holds, and reading it in batches."""
