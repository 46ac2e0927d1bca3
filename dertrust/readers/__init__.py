"""From the parts of files to accounts: what each says about one DER and period."""
