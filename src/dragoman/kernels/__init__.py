"""This package holds what all compiled code shares: ragged arrays, a hash table, a heap and the compiler."""
