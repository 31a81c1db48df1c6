# A vector for each prefix of up to 3 characters, and each suffix of up to 4.
defaults: [table, _self_]

prefixes: [1, 2, 3]
suffixes: [1, 2, 3, 4]
