rule networks:
    """Every method, fitted to every dataset."""
    input:
        [network_of(task, method) for task in LAYOUT.map_tasks() for method in LAYOUT.methods(task)],


rule scores:
    """Their scores on the test boxes."""
    input:
        [scores_of(task) for task in LAYOUT.map_tasks()],


rule train:
    """Fit one method, unless the store already holds it."""
    input:
        unpack(lambda w: item_of(w).inputs),
        lambda w: ancient(ticket_of(item_of(w))),
    output:
        out="results/{kind}networks/{task}/{method}.h5",
    log:
        "results/logs/{kind}train-{task}-{method}.log",
    priority: 1
    conda:
        TRAINING_ENVIRONMENT
    threads: lambda w: item_needs(w).threads
    resources:
        mem_mb=memory(item_needs),
        runtime=minutes(item_needs),
        gpu=lambda w: int(trains_on_gpu(w)),
    params:
        job=lambda w: as_json(item_of(w).job),
        call=item_call,
    shell:
        TRAINING_STAGE


rule ticket:
    """Make a network wait for the MPI job, without being rerun whenever that job is."""
    input:
        lambda w: [f"results/.store/{batch_of(w.item)}.done"] if batch_of(w.item) else [],
    output:
        touch("results/.store/{item}.ticket"),
    log:
        "results/.store/{item}.log",
    localrule: True


rule fan_out:
    """Train the outstanding networks, or one round of the search, across MPI ranks."""
    input:
        lambda w: ITEMS.batch_inputs(w.batch),
    output:
        out="results/.store/{batch}.done",
    log:
        "results/logs/fan_out-{batch}.log",
    wildcard_constraints:
        batch="networks|volumes|search[123]",
    conda:
        TRAINING_ENVIRONMENT
    threads: batch_threads
    resources:
        **rank_places(),
        mpi="mpiexec",
        gpus_per_rank=int(ON_GPU),
        tasks=S.hardware.mpi_ranks,
        cpus_per_task=S.hardware.threads,
        mem_mb_per_cpu=lambda w, attempt: memory(batch_needs)(w, attempt) // S.hardware.threads,
        runtime=minutes(batch_needs),
    params:
        job=lambda w: as_json(
            {
                "stage": "fan_out",
                "settings": {"jobs": {item.name: item.job for item in ITEMS.batch(w.batch)}},
            }
        ),
        call=batch_call,
    shell:
        "{resources.mpi} -n {resources.tasks} {params.call:q} {params.job:q}"
        " --threads {resources.cpus_per_task} --log {log:q} --gpu {resources.gpus_per_rank} --ranks {resources.tasks}"


rule score:
    """Every method of one dataset, on its test maps."""
    input:
        dataset=lambda w: dataset_of(task_of(w)),
        networks=lambda w: list(scored_networks(LAYOUT, task_of(w)).values()),
    output:
        out="results/{kind}scores/{task}.h5",
    log:
        "results/logs/{kind}score-{task}.log",
    conda:
        ENVIRONMENT
    threads: S.hardware.threads
    resources:
        mem_mb=memory(score_needs),
        runtime=minutes(score_needs),
    params:
        job=score_job,
        call=call,
    shell:
        STAGE


rule cross_models:
    """Every model's networks on every model's test maps, for the first survey."""
    input:
        datasets=[dataset_of(Task(f"{model}-{S.surveys[0]}")) for model in S.models],
        networks=[
            network_of(Task(f"{model}-{S.surveys[0]}"), method)
            for model in LAYOUT.trained_models
            for method in ("wiener", *S.methods)
        ],
        instruments="results/instruments.h5",
    output:
        out="results/scores/matrix.h5",
    log:
        "results/logs/cross_models.log",
    conda:
        ENVIRONMENT
    threads: S.hardware.threads
    resources:
        mem_mb=memory(needs.for_scoring(10 * len(S.models) * len(S.models) * S.maps.pixels**2, 2)),
        runtime=minutes(needs.for_scoring(10 * len(S.models) * len(S.models) * S.maps.pixels**2, 2)),
    params:
        job=job(
            "cross_models",
            lambda w: {"survey": S.surveys[0], "settings": S.forecast, "seed": S.seed},
        ),
        call=call,
    shell:
        STAGE
