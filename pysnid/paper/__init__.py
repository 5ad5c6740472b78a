"""The two papers as printed. What they leave open is in identification/paper.py and
diarization/paper.py.

Tsai and Lee (2012), "Automatic singer identification based on speech-derived models":

    Section II, k-means and EM    gmm.train_gmm
    Eq. 1, the likeliest singer   gmm.mean_log_likelihoods
    Eq. 2, the adapted mean       gmm.adapt_means
    Eq. 3 and 4, its statistics   gmm.map_statistics
    Eq. 5, the posteriors         gmm._expect

Thlithi et al. (2015), "Singer diarization: application to ethnomusicological recordings":

    Section 2, BIC in a growing window   bic.find_changes
    Section 2, the DCAP vote             dcap.segment, dcap.vote
    Section 2, BIC clustering            bic.cluster
"""
