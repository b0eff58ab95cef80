"""Evaluation of circuits in which a row visits most nodes: mixtures, latent trees and hidden Markov chains."""
