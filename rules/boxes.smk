rule boxes:
    """Every box that the models use."""
    input:
        [snapshot_of(box) for box in LAYOUT.boxes(*S.models)],
        QUICK_LOOKS,


rule simulate:
    """One embedded 2LPT box."""
    output:
        out="results/boxes/{box}/snapshot.h5",
    log:
        "results/logs/simulate-{box}.log",
    wildcard_constraints:
        box=r"(train|validation|test)\d+",
    conda:
        ENVIRONMENT
    threads: lambda w: on_box("simulate")(w).threads
    resources:
        mem_mb=memory(on_box("simulate")),
        runtime=minutes(on_box("simulate")),
    params:
        job=job("simulate", lambda w: {"embedded": embedded(w.box)}),
        call=call,
    shell:
        STAGE


rule quick_look:
    """Slices of one box, to check an import by eye."""
    input:
        snapshot="results/boxes/{box}/snapshot.h5",
    output:
        out="results/boxes/{box}/quick_look.png",
    log:
        "results/logs/quick_look-{box}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory(on_box("calibrate")),
        runtime=minutes(needs.LIGHT),
    params:
        job=job("quick_look"),
        call=call,
    shell:
        STAGE


for box, source in S.imports.items():

    rule:
        name:
            f"import_{re.sub('[.-]', '_', box)}"
        input:
            input_files(source),
        output:
            **imported_outputs(box),
        log:
            f"results/logs/import-{box}.log",
        conda:
            ENVIRONMENT
        resources:
            mem_mb=memory(needs.on_boxes(S, "adopt_box", [box])),
            runtime=minutes(needs.on_boxes(S, "adopt_box", [box])),
        params:
            job=imported_job(box),
            call=call,
        shell:
            STAGE
