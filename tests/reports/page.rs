//! The page of `wavesat compare`, in headless Chromium.

use super::*;

const HOSTILE: &str = "</script><script>document.title='run'</script><img src=x onerror=document.title='run'><!--";

/// Opens the page for some functions, and gives what `script` returns there.
fn in_browser(functions: &str, script: &str) -> Value {
    let sandbox = Sandbox::with(&[("a.ll", functions)]);
    let page = sandbox.run("compare a.ll --without select/multiply --cost cycles,size --waves 0 --no-llc --html -", 0);
    let driver = format!(
        "<script>{}\ndocument.body.textContent = '@@' + encodeURIComponent(JSON.stringify((() => {{{script}}})()));</script></body>",
        include_str!("page.js")
    );
    sandbox.write("page.html", &page.replace("</body>", &driver));
    let mut chromium = Command::new("chromium");
    chromium.args([
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
        "--disable-background-networking",
        "--user-data-dir=profile",
        "--dump-dom",
    ]);
    let output = chromium.arg(sandbox.0.path().join("page.html")).current_dir(&sandbox.0).output().expect("chromium");
    let dom = String::from_utf8(output.stdout).unwrap();
    let answer = dom.split_once("<body>@@").and_then(|(_, rest)| rest.split('<').next());
    let answer = answer.unwrap_or_else(|| panic!("the script failed: {}", String::from_utf8_lossy(&output.stderr)));
    let mut parts = answer.trim().split('%');
    let mut bytes = parts.next().unwrap().as_bytes().to_vec();
    parts.for_each(|part| {
        bytes.extend([u8::from_str_radix(&part[..2], 16).unwrap()].into_iter().chain(part[2..].bytes()))
    });
    serde_json::from_slice(&bytes).unwrap()
}

#[test]
#[ignore = "needs Chromium"]
fn the_table_sorts_filters_and_opens_a_function() {
    let hostile = format!("define i32 @\"{HOSTILE}\"(i32 %a) {{ ret i32 %a }}");
    let found = in_browser(
        &format!("{PRODUCT}{MASKED}{hostile}"),
        "const seen = { first: names() };
         sortBy('function'); seen.byName = names();
         sortBy('function'); seen.reversed = names();
         enter('kind', 'hurt'); seen.hurt = names();
         enter('kind', 'all'); enter('filter', 'PROD'); seen.filtered = names();
         enter('filter', 'masked'); all('#functions td button')[0].click();
         seen.sides = all('#sides pre').map((pre) => pre.textContent.includes('v_mul_u32_u24')).slice(0, 2);
         seen.rules = all('#sides li').some((item) => item.textContent.includes('select/multiply'));
         document.getElementById('close').click();
         enter('filter', 'script'); all('#functions td button')[0].click();
         seen.opened = [document.getElementById('detail').open, document.getElementById('detail-name').textContent];
         seen.harm = [document.title, all('img').length, all('#plot rect').length];
         document.getElementById('plot').style.width = '372px'; dispatchEvent(new Event('resize'));
         seen.legible = all('#plot text').map((label) => label.getBoundingClientRect().height >= 11);
         return seen;",
    );
    let expected = serde_json::json!({
        "first": ["masked", "product", HOSTILE],
        "byName": [HOSTILE, "masked", "product"],
        "reversed": ["product", "masked", HOSTILE],
        "hurt": ["masked"],
        "filtered": ["product"],
        "sides": [false, true],
        "rules": true,
        "opened": [true, format!("@{HOSTILE}")],
        "legible": [true, true, true, true, true],
        "harm": ["wavesat comparison", 0, 3],
    });
    assert_eq!(found, expected);
}

#[test]
#[ignore = "needs Chromium"]
fn thousands_of_functions_keep_the_page_small_and_quick() {
    let function = |at: usize| MASKED.replace("@masked", &format!("@f{at}")).replace("4095", &at.to_string());
    let found = in_browser(
        &(0..5000).map(function).collect::<String>(),
        "const loaded = performance.now();
         sortBy('cycles'); sortBy('function'); enter('model', 'size'); enter('filter', 'f49'); document.body.offsetHeight;
         return [loaded, performance.now() - loaded, all('*').length, document.getElementById('shown').textContent];",
    );
    println!("milliseconds to load and for four actions, and elements: {found}");
    assert!(found[1].as_f64().unwrap() < 3000.0 && found[2].as_u64().unwrap() < 5000, "{found}");
    assert_eq!(found[3], "1–50 of 111");
}
