rule forecasts:
    """The errors and S/N of every dataset's templates."""
    input:
        products_of(LAYOUT, "forecasts"),


rule instrument:
    """The uv coverage of each instrument, with Earth rotation."""
    input:
        S.forecast.antenna_files,
    output:
        out="results/instruments.h5",
    log:
        "results/logs/instrument.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory(needs.LIGHT),
        runtime=minutes(needs.LIGHT),
    params:
        job=job(
            "instrument",
            lambda w: {"settings": {key: getattr(S.forecast, key) for key in COVERAGE_SETTINGS}},
        ),
        call=call,
    shell:
        STAGE


rule forecast:
    """One dataset's templates, for every instrument."""
    input:
        scores="results/{kind}scores/{dataset}.h5",
        instruments="results/instruments.h5",
    output:
        out="results/{kind}forecasts/{dataset}.h5",
    log:
        "results/logs/{kind}forecast-{dataset}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory(lambda w: needs.LIGHT if w.kind else needs.LIGHTEST),
        runtime=minutes(needs.LIGHT),
    params:
        job=job("forecast", lambda w: {"settings": S.forecast}),
        call=call,
    shell:
        STAGE
