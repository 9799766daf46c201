package configfile

var drandSettings = []setting{}
