from browsers import browser, visit
from studios import studio

__all__ = ["browser", "studio", "visit"]
