"""The value network, an NNUE: sparse features, an accumulator and two small layers."""
