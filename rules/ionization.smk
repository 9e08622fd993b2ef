rule ionization:
    """The ionization of every box, for every model."""
    input:
        sorted({ionization_of(box, model) for model in S.models for box in LAYOUT.boxes(model)}),


rule normalise:
    """The brightness of the S models' sources."""
    input:
        snapshots=[snapshot_of(box) for box in LAYOUT.fiducial_boxes],
    output:
        out="results/fiducial.h5",
    log:
        "results/logs/normalise.log",
    conda:
        ENVIRONMENT
    threads: lambda w: on_fiducial("normalise")(w).threads
    resources:
        mem_mb=memory(on_fiducial("normalise")),
        runtime=minutes(on_fiducial("normalise")),
    params:
        job=job("normalise", lambda w: {"normalisation": S.normalisation}),
        call=call,
    shell:
        STAGE


rule ionize:
    """The draws of one S model on one box."""
    input:
        snapshot="results/boxes/{box}/snapshot.h5",
        fiducial="results/fiducial.h5",
    output:
        out="results/boxes/{box}/{model}.h5",
    log:
        "results/logs/ionize-{box}-{model}.log",
    wildcard_constraints:
        model=one_of(S_MODELS),
    conda:
        ENVIRONMENT
    threads: lambda w: on_box("ionize")(w).threads
    resources:
        mem_mb=memory(on_box("ionize", S.excursion.draws_per_box)),
        runtime=minutes(on_box("ionize", S.excursion.draws_per_box)),
    params:
        job=job(
            "ionize",
            lambda w: {"prior": S.prior_of(w.model), "seed": seed_of(S.seed, w.box, w.model)},
        ),
        call=call,
    shell:
        STAGE


rule reionize:
    """One box's radiative transfer, which serves H1, H2 and H3."""
    input:
        snapshot="results/boxes/{box}/snapshot.h5",
    output:
        out="results/boxes/{box}/H.h5",
        history="results/boxes/{box}/history.h5",
    log:
        "results/logs/reionize-{box}.log",
    conda:
        ENVIRONMENT
    threads: lambda w: on_box("reionize")(w).threads
    resources:
        mem_mb=memory(on_box("reionize")),
        runtime=minutes(on_box("reionize")),
    params:
        job=job(
            "reionize",
            lambda w: {
                "embedded": embedded(w.box),
                "min_mass_msun": S.simulation.min_mass_msun,
                "transfer": S.transfer,
            },
        ),
        call=transfer_call,
    shell:
        STAGE


rule morphology:
    """The sizes of H and S bubbles on the test boxes."""
    input:
        snapshots=[snapshot_of(box) for box, _ in CONTENTS.compared],
        ionizations=[ionization_of(*pair) for pair in CONTENTS.compared],
    output:
        out="results/scores/bubble_sizes.h5",
    log:
        "results/logs/morphology.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory(on_fiducial("morphology")),
        runtime=minutes(on_fiducial("morphology")),
    params:
        job=job(
            "morphology", lambda w: {"families": [model[:-1] for _, model in CONTENTS.compared]}
        ),
        call=call,
    shell:
        STAGE
