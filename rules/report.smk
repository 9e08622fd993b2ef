rule figures:
    """Every figure of the report."""
    input:
        [path_of(exhibit) for exhibit in CONTENTS.shown("") if exhibit.is_figure],


rule tables:
    """Every table of the report."""
    input:
        [path_of(exhibit) for exhibit in CONTENTS.shown("") if not exhibit.is_figure],


# Each figure and table is a target under its own name.
for exhibit in CONTENTS.possible():

    rule:
        name:
            exhibit.name
        input:
            **{group: products_of(LAYOUT, group, exhibit.kind) for group in exhibit.reads},
        output:
            out=report(
                path_of(exhibit),
                caption=caption_of(exhibit),
                category="volumes" if exhibit.kind else "maps",
            ),
        log:
            f"results/logs/{exhibit.name}.log",
        localrule: True
        conda:
            ENVIRONMENT
        params:
            job=exhibit_job(exhibit),
            call=call,
        shell:
            STAGE


for kind, prefix in (("", ""), (VOLUMES, "volume_")):

    rule:
        name:
            f"{prefix}summary"
        input:
            **{group: products_of(LAYOUT, group, kind) for group in CONTENTS.summarised(kind)},
        output:
            out=f"results/{kind}summary.json",
        log:
            f"results/logs/{prefix}summary.log",
        localrule: True
        conda:
            ENVIRONMENT
        params:
            job=job("summary", lambda w, kind=kind: {"kind": kind}),
            call=call,
        shell:
            STAGE

    rule:
        name:
            f"{prefix}report"
        input:
            exhibits=[path_of(exhibit) for exhibit in CONTENTS.shown(kind)],
            summary=f"results/{kind}summary.json",
        output:
            out=f"results/{kind}report.html",
        log:
            f"results/logs/{prefix}report.log",
        localrule: True
        conda:
            ENVIRONMENT
        params:
            job=report_job(kind),
            call=call,
        shell:
            STAGE
