from browsers import browser, visit
from studio_pages import fresh_studio, shared_studio
from studios import studio

__all__ = ["browser", "fresh_studio", "shared_studio", "studio", "visit"]
