"""For the native code, which gives zoned timestamps in the session's zone."""

import datetime
import zoneinfo


def zone_of(name: str) -> datetime.tzinfo:
    """UTC for a zone that Python does not know, which changes no instant."""
    try:
        return zoneinfo.ZoneInfo(name)
    except (zoneinfo.ZoneInfoNotFoundError, ValueError):
        return datetime.UTC
