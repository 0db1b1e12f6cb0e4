"""The weather server on FastMCP. Given a port, it serves HTTP."""

import sys
from pathlib import Path
from typing import Annotated

from fastmcp import Context, FastMCP
from fastmcp.exceptions import ToolError
from fastmcp.utilities.types import Image
from pydantic import BaseModel, Field

mcp = FastMCP("weather", version="1.0.0")


class Place(BaseModel):
    city: str = Field(description="The city's name")
    country: str | None = Field(default=None, description="Its two-letter country code")


class Day(BaseModel):
    day: int
    city: str
    high: float


@mcp.tool(annotations={"readOnlyHint": True})
def forecast(
    place: Annotated[Place, Field(description="Where to forecast for")],
    days: Annotated[int | None, Field(description="How many days; one by default")] = None,
) -> list[Day]:
    """Get the high temperature of each coming day."""
    if place.city == "Atlantis":
        raise ToolError(f"No station in {place.city}")
    city = ", ".join(filter(None, [place.city, place.country]))
    return [Day(day=day, city=city, high=20.5 + day) for day in range(1, (days or 1) + 1)]


@mcp.tool(annotations={"readOnlyHint": True})
async def survey(ctx: Context) -> str:
    """Poll every station, which takes a while."""
    for station in range(1, 4):
        await ctx.report_progress(station, 3)
    return "Polled 3 stations"


@mcp.tool(annotations={"readOnlyHint": True})
def radar() -> Image:
    """Get the latest radar picture."""
    return Image(path=Path(__file__).parent.parent / "radar.png")


if len(sys.argv) > 1:
    mcp.run("http", host="127.0.0.1", port=int(sys.argv[1]))
else:
    mcp.run()
