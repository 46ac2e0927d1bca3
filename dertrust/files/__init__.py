"""From a path to documents and tables: finding files, unpacking them and reading their form."""
