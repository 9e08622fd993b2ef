rule search:
    """The paper's search for pix2pix's hyperparameters, and its Table 4."""
    input:
        "results/tables/table4.csv",


rule plan_search:
    """The sets of one round, from the trials before it."""
    input:
        trials=lambda w: trials_of(LAYOUT, *range(1, int(w.round))),
    output:
        out="results/search/round{round}/plan.h5",
    log:
        "results/logs/search-round{round}.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory(needs.LIGHTEST),
        runtime=minutes(needs.LIGHTEST),
    params:
        job=job(
            "plan_search",
            lambda w: {"number": int(w.round), "search": search_settings(), "seed": S.seed},
        ),
        call=call,
    shell:
        STAGE


rule trial:
    """One network of the search, which sees no test map."""
    input:
        unpack(lambda w: item_of(w).inputs),
        lambda w: ancient(ticket_of(item_of(w))),
    output:
        out="results/search/round{round}/trial{index}.h5",
    log:
        "results/logs/search-round{round}-trial{index}.log",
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


rule choose_winner:
    """The finalists, from best to worst."""
    input:
        trials=trials_of(LAYOUT, 3),
        refined="results/search/round2/plan.h5",
    output:
        out="results/search/ranking.h5",
    log:
        "results/logs/search-winner.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory(needs.LIGHTEST),
        runtime=minutes(needs.LIGHTEST),
    params:
        job=job("choose_winner", lambda w: {"search": search_settings()}),
        call=call,
    shell:
        STAGE
