from snakemake.utils import min_version

min_version("9.10")


configfile: f"{workflow.current_basedir}/config/config.yaml"


include: "rules/common.smk"
include: "rules/boxes.smk"
include: "rules/ionization.smk"
include: "rules/datasets.smk"
include: "rules/networks.smk"
include: "rules/search.smk"
include: "rules/forecasts.smk"
include: "rules/report.smk"
include: "rules/volumes.smk"


rule all:
    default_target: True
    input:
        "results/summary.json",
        "results/report.html",
        QUICK_LOOKS,


onstart:
    refuse_what_cannot_fit()
