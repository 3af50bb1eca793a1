//! What a master knows of its minions: their keys, and whom a target means.
