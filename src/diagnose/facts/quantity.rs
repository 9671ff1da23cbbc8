//! Resource quantities such as `250m` and `2Gi`.

/// `None` if it is no quantity.
pub fn parse(text: &str) -> Option<f64> {
    const SUFFIXES: [(&str, f64); 15] = [
        ("Ki", 1024.0),
        ("Mi", 1_048_576.0),
        ("Gi", 1_073_741_824.0),
        ("Ti", (1u64 << 40) as f64),
        ("Pi", (1u64 << 50) as f64),
        ("Ei", (1u64 << 60) as f64),
        ("n", 1e-9),
        ("u", 1e-6),
        ("m", 1e-3),
        ("k", 1e3),
        ("M", 1e6),
        ("G", 1e9),
        ("T", 1e12),
        ("P", 1e15),
        ("E", 1e18),
    ];
    let split = SUFFIXES
        .iter()
        .find_map(|(suffix, factor)| Some((text.strip_suffix(suffix)?, *factor)));
    let (number, factor) = split.unwrap_or((text, 1.0));
    Some(number.parse::<f64>().ok()? * factor)
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn binary_decimal_and_exponent_forms() {
        let read = ["250m", "2Ki", "3M", "1e3", "7", "lots"].map(parse);
        assert_eq!(
            read,
            [
                Some(0.25),
                Some(2048.0),
                Some(3e6),
                Some(1000.0),
                Some(7.0),
                None
            ]
        );
    }
}
