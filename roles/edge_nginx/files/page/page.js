// Shows one client its own card from /sparkedge/me. The key lives in a variable, and all text goes in as text.

const DAYS = 30;
const REFRESH_MS = 20000; // as often as the edge writes the cards
const MOST_TOKENS = 2048;
const STATES = { awake: 'awake', asleep: 'asleep or paused', down: 'down' };

const byId = id => document.getElementById(id);
const count = number => number.toLocaleString('en');
const tokensOf = rows => rows.reduce((sum, row) => sum + row.prompt_tokens + row.completion_tokens, 0);
const daysAgo = days => new Date(Date.now() - days * 86400000).toISOString().slice(0, 10);

let key = '';
let card = null;
let asking = null;

function element(tag, text, className = '') {
    return Object.assign(document.createElement(tag), { textContent: text, className });
}

async function request(path, options = {}) {
    const headers = { Authorization: `Bearer ${key}`, 'Content-Type': 'application/json' };
    const reply = await fetch(path, { ...options, headers, cache: 'no-store', redirect: 'error' });
    if (reply.ok) {
        return reply;
    }
    const { error } = await reply.json().catch(() => ({}));
    const message = error?.code === 'invalid_api_key' ? 'This endpoint does not know that key.' : error?.message;
    throw Object.assign(new Error(message ?? `The endpoint answered ${reply.status}.`), { status: reply.status });
}

async function refresh() {
    try {
        card = await (await request('sparkedge/me')).json();
        byId('trouble').textContent = '';
        showCard();
    } catch (error) {
        card = error.status === 401 ? null : card;
        byId('trouble').textContent = error.status ? error.message : 'The endpoint cannot be reached.';
    }
    byId('entrance').hidden = Boolean(card);
    byId('inside').hidden = byId('forget').hidden = !card;
    byId('title').textContent = card ? `Models for ${card.name}` : 'Your models';
}

async function enter(event) {
    event.preventDefault();
    // As it comes from a sheet, a header or a shell line.
    key = byId('key').value.replace(/[\u200b\ufeff]/g, '').trim()
        .replace(/^(Key:|Bearer |export \w+=)\s*/, '').replace(/^(['"])(.*)\1$/, '$2');
    if (!/^[ -~]+$/.test(key)) {
        byId('trouble').textContent = 'A key has only plain letters, digits and signs. Paste it again.';
        return;
    }
    await refresh();
    if (card) {
        byId('key').value = '';
        ['answer', 'reasoning', 'speed'].forEach(id => byId(id).replaceChildren());
        byId('title').focus();
    }
}

function showCard() {
    byId('models').replaceChildren(...card.models.map(modelLine));
    const chatModels = card.models.filter(model => model.task === 'generate');
    byId('trial').hidden = !chatModels.length;
    offer('asked-model', chatModels.map(model => model.name));
    offer('set-up-model', [...new Set([...chatModels, ...card.models])].map(model => model.name));
    byId('authority').hidden = !card.authority;
    byId('authority').href = `data:application/x-pem-file,${encodeURIComponent(card.authority)}`;
    showLimits();
    showSettings();
    showUsage();
}

function modelLine(model) {
    const line = document.createElement('li');
    const kind = model.task === 'generate' ? 'chat' : model.task;
    line.append(
        element('strong', model.name),
        element('span', `● ${STATES[model.state]}`, model.state),
        element('span', model.context ? `${kind}, ${count(model.context)} tokens of context` : kind, 'note'),
    );
    return line;
}

// A list that is as it was is left alone, since it may be open.
function offer(id, names) {
    const list = byId(id);
    const chosen = list.value;
    if (names.join('\n') !== [...list.options].map(option => option.value).join('\n')) {
        list.replaceChildren(...names.map(name => new Option(name, name, false, name === chosen)));
    }
}

function showLimits() {
    const limit = name => (card.limits[name] ? count(card.limits[name]) : 'no limit');
    const terms = {
        'Requests a minute': limit('requests_per_minute'),
        'Requests at once': limit('max_streams'),
        'Tokens a day': limit('tokens_per_day'),
        Priority: card.priority,
        Expires: card.expires ? new Date(card.expires * 1000).toLocaleString() : 'never',
    };
    byId('limits').replaceChildren(...Object.entries(terms).flatMap(([term, text]) => [element('dt', term), element('dd', text)]));
}

const modelToSetUp = () => card.models.find(model => model.name === byId('set-up-model').value);

function script(shownKey) {
    const own = modelToSetUp()?.settings[byId('client').value] ?? [];
    const file = /^(?:#|\/\/) (~\/\S+)$/.exec(own[0] ?? '')?.[1];
    // A file that exists may hold the person's other settings.
    const asNote = line => (/^(export |#)/.test(line) ? line : `# Then: ${line}`);
    const lines = file ? [`# Add this to ${file}:`, "cat <<'END'", ...own.slice(1), 'END'] : own.map(asNote);
    return [`export SPARKEDGE_API_KEY='${shownKey.replaceAll("'", "'\\''")}'`, ...lines, ...card.trust, ''].join('\n');
}

function showSettings() {
    offer('client', Object.keys(modelToSetUp()?.settings ?? {}));
    const text = script('…');
    if (byId('settings').textContent !== text) {
        byId('settings').textContent = text;
        byId('copied').textContent = '';
    }
    byId('warning').textContent = modelToSetUp()?.warning ?? '';
}

function copySettings() {
    const say = text => () => byId('copied').replaceChildren(text);
    navigator.clipboard.writeText(script(key)).then(
        say('Copied, with your key. Paste it into a shell.'),
        say('The browser refused. Select the lines, and put your key in the first.'),
    );
}

function showUsage() {
    byId('usage').hidden = !card.usage;
    const rows = card.usage ?? [];
    const days = Array.from({ length: DAYS }, (_, index) => daysAgo(DAYS - 1 - index));
    const tokens = days.map(day => tokensOf(rows.filter(row => row.day === day)));
    const tallest = Math.max(...tokens);
    const requests = rows.reduce((sum, row) => sum + row.requests, 0);
    byId('totals').textContent = `${count(tokens.at(-1))} today, and ${count(tokensOf(rows))} in all. Requests: ${count(requests)}.`;
    byId('tallest').textContent = tallest ? count(tallest) : '';
    byId('first-day').textContent = days[0];
    const labels = days.map((day, index) => `${day}: ${count(tokens[index])}`);
    byId('chart').ariaLabel = `Tokens by day. ${labels.filter((_, index) => tokens[index]).join('; ')}`;
    byId('chart').replaceChildren(...labels.map((title, index) => {
        const bar = Object.assign(document.createElement('div'), { title });
        bar.style.height = tokens[index] ? `max(2px, ${100 * tokens[index] / tallest}%)` : '0';
        return bar;
    }));
}

async function* chunksOf(reply) {
    const reader = reply.body.pipeThrough(new TextDecoderStream()).getReader();
    let rest = '';
    for (let piece; !(piece = await reader.read()).done;) {
        const lines = (rest + piece.value).split('\n');
        rest = lines.pop();
        for (const data of lines.filter(line => line.startsWith('data:')).map(line => line.slice(5).trim())) {
            if (data === '[DONE]') {
                return;
            }
            yield JSON.parse(data);
        }
    }
    throw new Error('The answer was cut off.');
}

async function streamAnswer(signal) {
    const model = card.models.find(one => one.name === byId('asked-model').value);
    const body = JSON.stringify({
        model: model.name,
        messages: [{ role: 'user', content: byId('prompt').value }],
        max_tokens: Math.min(MOST_TOKENS, Math.floor((model.context ?? 2 * MOST_TOKENS) / 2)),
        stream: true,
        stream_options: { include_usage: true },
    });
    byId('speed').textContent = model.state === 'asleep' ? 'Waking the model. That can take minutes.' : 'Waiting…';
    const began = performance.now();
    let first, last, tokens;
    for await (const chunk of chunksOf(await request('v1/chat/completions', { method: 'POST', body, signal }))) {
        if (chunk.error) {
            throw new Error(chunk.error.message ?? chunk.error);
        }
        const delta = chunk.choices?.[0]?.delta ?? {};
        const thought = delta.reasoning ?? delta.reasoning_content ?? '';
        byId('reasoning').append(thought);
        byId('answer').append(delta.content ?? '');
        byId('thinking').hidden &&= !thought;
        tokens = chunk.usage?.completion_tokens ?? tokens;
        if (thought || delta.content) {
            last = performance.now();
            first ??= last;
            byId('speed').textContent &&= '';
        }
    }
    const speed = tokens > 1 && last > first ? `, then ${((tokens - 1) * 1000 / (last - first)).toFixed(1)} tokens a second` : '';
    return first ? `First token after ${((first - began) / 1000).toFixed(2)} s${speed}.` : 'The model said nothing.';
}

async function askOrStop(event) {
    event.preventDefault();
    if (asking) {
        asking.abort();
        return;
    }
    asking = new AbortController();
    byId('send').textContent = 'Stop';
    byId('thinking').hidden = true;
    ['answer', 'reasoning'].forEach(id => byId(id).replaceChildren());
    const ending = await streamAnswer(asking.signal).catch(error => (error.name === 'AbortError' ? 'Stopped.' : error.message));
    byId('speed').textContent = ending;
    byId('send').textContent = 'Send';
    asking = null;
}

byId('entrance').addEventListener('submit', enter);
byId('forget').addEventListener('click', () => location.reload());
byId('ask').addEventListener('submit', askOrStop);
byId('client').addEventListener('change', showSettings);
byId('set-up-model').addEventListener('change', showSettings);
byId('copy').addEventListener('click', copySettings);
setInterval(() => card && !document.hidden && refresh(), REFRESH_MS);
