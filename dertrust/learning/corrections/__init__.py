"""What operators say a document really states, and the training text that is made from it."""

from dertrust.learning.corrections.expansion import correction_documents

__all__ = ["correction_documents"]
