rule volumes:
    """Templates in three dimensions, and forecasts outside the foreground wedge."""
    input:
        "results/volumes/summary.json",
        "results/volumes/report.html",
