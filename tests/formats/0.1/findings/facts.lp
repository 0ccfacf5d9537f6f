neuron("past",2,17).
