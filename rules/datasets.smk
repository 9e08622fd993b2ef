rule datasets:
    """The paired maps of every model and survey."""
    input:
        [dataset_of(Task(f"{model}-{survey}")) for model in S.models for survey in S.surveys],


rule calibrate:
    """The emergent Lyα line, and f_α."""
    input:
        snapshots=[snapshot_of(box) for box in LAYOUT.fiducial_boxes],
        fiducial="results/fiducial.h5",
    output:
        out="results/emitters.h5",
    log:
        "results/logs/calibrate.log",
    conda:
        ENVIRONMENT
    threads: lambda w: on_fiducial("calibrate")(w).threads
    resources:
        mem_mb=memory(on_fiducial("calibrate")),
        runtime=minutes(on_fiducial("calibrate")),
    params:
        job=job(
            "calibrate",
            lambda w: {
                "boxes": LAYOUT.fiducial_boxes,
                "axes": LAYOUT.axes("train"),
                "line": S.line,
                "relation": S.luminosities,
                "observed": S.observed,
                "seed": S.seed,
            },
        ),
        call=call,
    shell:
        STAGE


rule dataset:
    """The LAEs of one model and survey, paired with the gas in slabs."""
    input:
        unpack(dataset_sources),
        emitters="results/emitters.h5",
    output:
        out="results/{kind}datasets/{dataset}.h5",
    log:
        "results/logs/{kind}dataset-{dataset}.log",
    conda:
        ENVIRONMENT
    threads: lambda w: dataset_needs(w).threads
    resources:
        mem_mb=memory(dataset_needs),
        runtime=minutes(dataset_needs),
    params:
        job=job("dataset", recipe),
        call=call,
    shell:
        STAGE
