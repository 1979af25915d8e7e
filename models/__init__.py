"""Markov random fields as pure mathematics: tables, files, exact laws and influences."""

from vicinal.models.cnf import read_cnf
from vicinal.models.comparison import Comparison, compare
from vicinal.models.dobrushin import influence, total_influence
from vicinal.models.factor_graph import FactorGraph
from vicinal.models.families import coloring, dominating_set, hardcore, ising, potts
from vicinal.models.gibbs import Exact, exact
from vicinal.models.loading import from_spec
from vicinal.models.markov import ExactChain, exact_chain
from vicinal.models.model import Model
from vicinal.models.mrf import MRF
from vicinal.models.quadratic import read_ising
from vicinal.models.uai import read_mar, read_uai

__all__ = [
    "MRF",
    "Comparison",
    "Exact",
    "ExactChain",
    "FactorGraph",
    "Model",
    "coloring",
    "compare",
    "dominating_set",
    "exact",
    "exact_chain",
    "from_spec",
    "hardcore",
    "influence",
    "ising",
    "potts",
    "read_cnf",
    "read_ising",
    "read_mar",
    "read_uai",
    "total_influence",
]
