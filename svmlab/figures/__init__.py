"""The book's style and page furniture, and the figures that several studies use."""
