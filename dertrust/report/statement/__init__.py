"""The monthly statement in an owner's words: as a page, a workbook and a plain table."""
