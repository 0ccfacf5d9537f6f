from .learn import induce as induce
