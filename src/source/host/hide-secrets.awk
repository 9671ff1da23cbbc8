# Runs on the host. Overwrites the values of keys that sound secret, and keeps a file's syntax and its lines.
function hide(text) {
    gsub(/\\./, "11", text)
    gsub(/[A-Za-z0-9+\/]/, "1", text)
    return text
}
{
    depth = match($0, /[^ \t-]/)
    if (in_key || is_next || (block && (depth == 0 || depth > block))) {
        in_key = in_key && $0 !~ /END.*PRIVATE KEY/
        is_next = 0
        print hide($0)
        next
    }
    block = 0
    gsub(/:\/\/[^@ ]*@/, "://")
    if (match($0, /BEGIN[A-Z ]*PRIVATE KEY/)) {
        in_key = $0 !~ /END.*PRIVATE KEY/
    } else if (match(tolower($0), /--(agent-)?token['"]?[ \t]/)) {
        is_next = $0 ~ /token['"]?[ \t]+\\$/
    } else if (!match(tolower($0), /(token|passw[a-z]*|secret[_-]?(access)?[_-]?(key)?|key-data|auth|authorization|value|datastore[_-]endpoint)['"]?[ \t]*[:=]/)) {
        print
        next
    }
    value = substr($0, RSTART + RLENGTH)
    if (value ~ /^[ \t]*[^ \t#\\]/ && $0 ~ /:[ \t]/) block = depth
    print substr($0, 1, RSTART + RLENGTH - 1) hide(value)
}
