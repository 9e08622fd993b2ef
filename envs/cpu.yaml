# For `snakemake --software-deployment-method conda`. Jobs load lae21 itself from where Snakemake does.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - 21cmSense==3.0.0
      - astropy==8.0.3
      - colossus==1.4.1
      - flax==0.12.8
      - h5py==3.16.0
      - jax==0.10.2
      - jinja2==3.1.6
      - llvmlite==0.50.0
      - matplotlib==3.11.2
      - ml-dtypes==0.5.4
      - mpi4py==4.1.2
      - numba==0.68.1
      - numpy==2.4.6
      - optax==0.2.9
      - pydantic==2.14.4
      - scipy==1.17.1
      - threadpoolctl==3.8.0
