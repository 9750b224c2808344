"""The endings by which a file in a folder is taken for audio."""

AUDIO_ENDINGS = (
    *(".wav", ".wave", ".bwf", ".w64", ".rf64", ".flac", ".sph", ".nist", ".shn", ".wv1", ".wv2"),
    *(".aif", ".aiff", ".aifc", ".au", ".snd", ".caf", ".wv", ".ape"),
    *(".ogg", ".oga", ".opus", ".spx", ".mp3", ".mp2", ".mpga", ".aac", ".m4a", ".m4b", ".wma"),
    *(".ac3", ".mka", ".weba", ".gsm", ".amr", ".awb", ".3ga"),
    *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".3gp", ".3gpp", ".3g2", ".avi", ".flv", ".ogv"),
    *(".wmv", ".asf", ".mpg", ".mpeg", ".mts", ".m2ts"),
)
"""In lower case. A file that is named outright is read by its content, whatever its ending."""
