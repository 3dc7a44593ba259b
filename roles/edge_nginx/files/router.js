// Sends each request to the engine of the model that its body names. Runs on njs 0.7.9 and later, and on QuickJS.
//
// An engine serves all its adapters to whoever reaches it. So wherever the engine's parser might read another name
// than this file does, the request is refused.
//
// nginx provides:  sparkedge_routes    {models: [{name, served_names, max_model_len, upstream, routes, is_adapter}],
//                                       clients: [{name, models}]}
//                  $sparkedge_client   the name of the caller's key
// This file sets:  $sparkedge_upstream, $sparkedge_model and $sparkedge_name, and then redirects to @sparkedge_engine

import fs from 'fs';

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const OPEN_ARRAY = 0x5b;
const CLOSE_ARRAY = 0x5d;
const OPEN_OBJECT = 0x7b;
const CLOSE_OBJECT = 0x7d;

const WINDOW_BYTES = 65536;
const VALUE_BYTES = 1024;
const SHORTEST_KEY = 7; // "model"
const LONGEST_KEY = 32; // The same with each letter as a \u escape.

// A step is one quote or bracket and takes about a microsecond. Reading a window costs as much as 200 steps.
const STEPS_PER_WINDOW = 200;
const STEPS_PER_TURN = 3000;
// Each top-level string is decoded, which takes memory. No real request comes near this many.
const MAX_FIELDS = 1000;

// What a reader may give in place of a name. A body that names no model gives ''.
const TOO_MANY_FIELDS = { status: 413, code: 'request_too_large', message: 'The body has too many top-level fields.' };
const BAD_JSON = unreadable('The body must be one JSON object in UTF-8, in which "model" is a string.');
const BAD_FORM = unreadable('The body must be whole and well-formed multipart/form-data, in which "model" is text.');

const MODEL_KEY = '"model"';
const ESCAPED_LETTER = '\\u006'; // How an escape of any letter of that key begins.
const LONG_TAIL_BYTES = 4096;
const PROSE_ADVANTAGE = 4; // A conversation is walked about this many times faster than a schema.
const UNPAUSED_BYTES = 500000;
const MAX_LOOKALIKES = 100;

const PART_HEAD_BYTES = 4096;
const PARTS_PER_TURN = 20;
const MAX_PARAMETERS = 8;
const BOUNDARY = /^[\w '()+,./:=?*-]{1,200}$/;
const PARAMETER = /^;[ \t]*(?:([\w*-]+)[ \t]*=[ \t]*(?:"((?:[^"\\]|\\.)*)"[ \t]*|([^";]*)))?/;

async function route(r) {
    const type = r.headersIn['Content-Type'] || '';
    const body = openBody(r);
    // The engine would read any other upload as a form of another kind.
    const isForm = /^multipart\//i.test(type) || (r.uri.startsWith('/v1/audio/') && /urlencoded/i.test(type));
    const reading = isForm ? formModel(body, type) : jsonModel(body);
    const named = await reading;
    const name = r.uri === '/v1/realtime' ? queryModel(r) : named;
    if (typeof name !== 'string') {
        refuse(r, name.status, name.code, name.message);
        return;
    }
    const usable = usableModels(r);
    const model = name ? usable.find(one => one.served_names.includes(name)) : defaultModel(usable, r.uri);
    if (!model) {
        refuseModel(r, name);
        return;
    }
    r.variables.sparkedge_model = model.name;
    r.variables.sparkedge_name = name || model.name;
    r.variables.sparkedge_upstream = model.upstream;
    r.internalRedirect('@sparkedge_engine');
}

// A WebSocket has no body.
function queryModel(r) {
    const name = r.args.model || '';
    return typeof name === 'string' ? name : unreadable('The query must name one model.');
}

function models(r) {
    const data = modelCards(usableModels(r));
    const name = r.uri.slice('/v1/models/'.length);
    const document = name ? data.find(card => card.id === name) : { object: 'list', data };
    if (document) {
        reply(r, 200, document);
    } else {
        refuseModel(r, name);
    }
}

// The first that is meant for this route. An engine takes no name for its own model's, so an adapter is no default.
function defaultModel(usable, path) {
    const own = usable.filter(model => !model.is_adapter);
    return own.find(model => (model.routes || []).some(route => `${path}/`.startsWith(`${route}/`))) || own[0];
}

function usableModels(r) {
    const limited = sparkedge_routes.clients.find(client => client.name === r.variables.sparkedge_client);
    return sparkedge_routes.models.filter(model => !limited || limited.models.includes(model.name));
}

function modelCards(usable) {
    const card = (id, model) => ({ id, object: 'model', created: 0, owned_by: 'vllm', max_model_len: model.max_model_len });
    return usable.reduce((cards, model) => cards.concat(model.served_names.map(id => card(id, model))), []);
}

// A forbidden model gets the same answer as an unknown one, so that a key learns nothing of the others.
function refuseModel(r, name) {
    const known = modelCards(usableModels(r)).map(card => card.id);
    refuse(r, 404, 'model_not_found', `The model '${name}' does not exist. Available models: ${known.join(', ')}.`);
}

function unreadable(rule) {
    return { status: 400, code: 'unreadable_body', message: `The edge cannot tell which model is meant. ${rule}` };
}

function refuse(r, status, code, message) {
    reply(r, status, { error: { message, type: 'invalid_request_error', param: null, code } });
}

// r.return() would hand an error status to nginx's error_page, which would replace this body.
function reply(r, status, document) {
    const text = JSON.stringify(document);
    r.status = status;
    r.headersOut['Content-Type'] = 'application/json';
    r.headersOut['Content-Length'] = String(Buffer.byteLength(text));
    r.sendHeader();
    r.send(text);
    r.finish();
}

// The body, whether in memory or in nginx's temporary file. Each call of bytes() may overwrite the result of the last,
// because njs frees nothing until the request ends.
function openBody(r) {
    const path = r.variables.request_body_file;
    if (!path) {
        const whole = r.requestBuffer || Buffer.alloc(0);
        const bytes = (start, end) => whole.subarray(start, end);
        return { size: whole.length, bytes, text: (start, end) => bytes(start, end).toString() };
    }
    const scratch = Buffer.alloc(WINDOW_BYTES);
    return {
        size: fs.statSync(path).size,
        bytes: (start, end) => readInto(scratch, path, start, end),
        text: (start, end) => readInto(Buffer.alloc(end - start), path, start, end).toString(),
    };
}

// The file is opened for each read: nothing would close it if the request ended during a pause.
function readInto(buffer, path, start, end) {
    const file = fs.openSync(path, 'r');
    const count = fs.readSync(file, buffer, 0, end - start, start);
    fs.closeSync(file);
    return buffer.subarray(0, count);
}

// The value of the last top-level "model", which is the one that the engine's parser keeps.
//
// JSON.parse would hold up every other stream of this worker. A coding agent sends far more after that key than before
// it, so native searches first skip what cannot hold the key, and only what lies before it is walked.
async function jsonModel(body) {
    if (!body.size) {
        return '';
    }
    // This also refuses UTF-16 and UTF-32, which the engine would read.
    if (!/^\ufeff?[ \t\r\n]*\{[ \t\r\n]*["}]/.test(body.text(0, VALUE_BYTES))) {
        return BAD_JSON;
    }
    const brace = body.bytes(0, VALUE_BYTES).indexOf(OPEN_OBJECT);
    const key = body.size > LONG_TAIL_BYTES ? await lastModelKey(body) : -1;
    const tail = body.size - key;
    if (key > 0 && tail > LONG_TAIL_BYTES && key < tail * PROSE_ADVANTAGE) {
        const isAtTop = (await walk(body, key, brace, false)) === '';
        const name = isAtTop ? modelAt(body, key, key + MODEL_KEY.length) : undefined;
        if (name !== undefined) {
            return name;
        }
    }
    return walk(body, body.size, brace, true);
}

// The offset of the last key "model" at any depth that is not a schema's, whose value is an object. Or -1 where there
// is none, or where an escape might spell a later one.
async function lastModelKey(body) {
    let steps = 0;
    for (let end = body.size; end > MODEL_KEY.length; end -= WINDOW_BYTES - MODEL_KEY.length) {
        const start = Math.max(0, end - WINDOW_BYTES);
        const bytes = body.bytes(start, end);
        if (bytes.includes(ESCAPED_LETTER)) {
            return -1;
        }
        for (let at = bytes.lastIndexOf(MODEL_KEY); at > 0; at = bytes.lastIndexOf(MODEL_KEY, at - 1)) {
            const after = start + at + MODEL_KEY.length;
            if (++steps > MAX_LOOKALIKES) {
                return -1;
            }
            if (bytes[at - 1] !== BACKSLASH && /^\s*(:(?!\s*\{)|$)/.test(body.text(after, after + LONGEST_KEY))) {
                return start + at;
            }
        }
        if (start > 0 && body.size - start > UNPAUSED_BYTES) {
            await pause();
        }
    }
    return -1;
}

// Walks backwards from an offset outside any string, jumps from one quote or bracket to the next with native searches,
// and gives way every few milliseconds. Going backwards, the first match is final, and a quote inside a string is
// escaped exactly when a backslash stands before it.
//
// From the body's end it finds the model. It gives '' if it comes to the first brace at the top level.
async function walk(body, from, brace, findsModel) {
    let depth = findsModel ? 0 : 1;
    let stringEnd = 0; // While inside a string, the offset just past its closing quote.
    let strings = 0;
    let steps = 0;
    // Windows overlap by their first byte, which is there only to show whether it is a backslash.
    for (let end = from; end > brace + 1; end -= WINDOW_BYTES - 1) {
        const start = Math.max(brace, end - WINDOW_BYTES);
        const bytes = body.bytes(start, end);
        const bracketBefore = bracketFinder(bytes);
        let at = bytes.length;
        let quote = at;
        let bracket = at;
        steps += STEPS_PER_WINDOW;
        while (at > 1) {
            if (++steps > STEPS_PER_TURN) {
                steps = 0;
                await pause();
            }
            if (quote >= at) {
                quote = bytes.lastIndexOf(QUOTE, at - 1);
            }
            if (stringEnd) {
                at = quote;
                if (at < 1 || bytes[at - 1] === BACKSLASH) {
                    continue;
                }
                if (findsModel && depth === 1) {
                    const name = ++strings > MAX_FIELDS ? TOO_MANY_FIELDS : modelAt(body, start + at, stringEnd);
                    if (name !== undefined) {
                        return name;
                    }
                }
                stringEnd = 0;
                continue;
            }
            if (bracket >= at) {
                bracket = bracketBefore(at);
            }
            at = quote > bracket ? quote : bracket;
            if (at < 1) {
                break;
            }
            if (at === quote) {
                stringEnd = start + at + 1;
            } else {
                depth += bytes[at] === CLOSE_OBJECT || bytes[at] === CLOSE_ARRAY ? 1 : -1;
            }
            if (depth < 1) {
                return BAD_JSON;
            }
        }
    }
    return depth === 1 && !stringEnd ? '' : BAD_JSON;
}

// Remembers where each kind of bracket was last seen, so that no byte is searched twice for the same kind.
function bracketFinder(bytes) {
    const kinds = [OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT];
    const places = kinds.map(() => bytes.length);
    return before => {
        for (let kind = 0; kind < 4; kind++) {
            if (places[kind] >= before) {
                places[kind] = bytes.lastIndexOf(kinds[kind], before - 1);
            }
        }
        return Math.max(places[0], places[1], places[2], places[3]);
    };
}

// If the string from start to end is the key "model": its value, or '' for null.
function modelAt(body, start, end) {
    if (end - start < SHORTEST_KEY || end - start > LONGEST_KEY || decode(body.text(start, end)) !== 'model') {
        return undefined;
    }
    const after = body.text(end, end + VALUE_BYTES);
    if (/^\s*[,}]/.test(after)) {
        return undefined; // It is a value.
    }
    const member = /^\s*:\s*(?:null|("(?:[^"\\]|\\.)*"))/.exec(after);
    return member ? decode(member[1] || '""') : BAD_JSON;
}

function decode(quoted) {
    try {
        return JSON.parse(quoted);
    } catch (error) {
        return BAD_JSON;
    }
}

// A timer of 0 ms would fire again before nginx looked at any socket.
function pause() {
    return new Promise(resolve => setTimeout(resolve, 1));
}

// The last "model" field of a multipart upload. Form parsers differ on all that is not plainly well-formed.
async function formModel(body, type) {
    const options = /^multipart\/form-data[ \t]*;/i.test(type) && parameters(type, 'boundary');
    if (!body.size || !options || !BOUNDARY.test(options.boundary) || !isAsciiCompatible(options.charset)) {
        return BAD_FORM;
    }
    const delimiter = `\r\n--${options.boundary}`;
    const ends = await offsets(body, delimiter);
    if (ends.length > MAX_FIELDS) {
        return TOO_MANY_FIELDS;
    }
    if (ends[0] !== 0) {
        if (body.text(0, delimiter.length - 2) !== delimiter.slice(2)) {
            return BAD_FORM;
        }
        ends.unshift(-2); // The first needs no line break before it.
    }
    let name = '';
    for (let part = 1; part < ends.length; part++) {
        const found = partModel(body, ends[part - 1] + delimiter.length, ends[part]);
        if (found === BAD_FORM) {
            return found;
        }
        name = found === undefined ? name : found;
        if (part % PARTS_PER_TURN === 0) {
            await pause();
        }
    }
    const last = ends[ends.length - 1] + delimiter.length;
    return body.size - last < VALUE_BYTES && /^--[\r\n]*$/.test(body.text(last, body.size)) ? name : BAD_FORM;
}

// Some engines decode the fields' names by the form's charset.
function isAsciiCompatible(charset) {
    return charset === undefined || /^(utf-?8|us-ascii|iso-8859-1)$/i.test(charset);
}

// Where a text occurs, up to one more than MAX_FIELDS times.
async function offsets(body, text) {
    const found = [];
    for (let start = 0, turn = 0; start < body.size; start += WINDOW_BYTES - text.length + 1) {
        const bytes = body.bytes(start, start + WINDOW_BYTES);
        for (let at = bytes.indexOf(text); at >= 0; at = bytes.indexOf(text, at + 1)) {
            if (found.push(start + at) > MAX_FIELDS) {
                return found;
            }
        }
        if (start - turn > UNPAUSED_BYTES) {
            turn = start;
            await pause();
        }
    }
    return found;
}

// If the part from start to end is the field "model": its value.
function partModel(body, start, end) {
    const blank = body.bytes(start, Math.min(end, start + PART_HEAD_BYTES)).indexOf('\r\n\r\n');
    const lines = blank > 0 ? body.text(start, start + blank).split('\r\n') : [];
    const dispositions = lines.filter(line => /^content-disposition:/i.test(line));
    const isSound = lines.shift() === '' && lines.every(line => /^[\w-]+:[^\r\n]*$/.test(line));
    const options = isSound && dispositions.length === 1 && parameters(dispositions[0], 'name');
    if (!options) {
        return BAD_FORM;
    }
    if (!/^\W*model\W*$/.test(options.name)) {
        return undefined;
    }
    const value = start + blank + '\r\n\r\n'.length;
    const isPlain = options.name === 'model' && options.filename === undefined && end - value < VALUE_BYTES;
    return isPlain ? body.text(value, end) : BAD_FORM;
}

// A header's parameters, if all can be read and the wanted one is there once, however a parser pairs the quotes.
function parameters(header, wanted) {
    const options = Object.create(null);
    let rest = header.replace(/^[^";]*/, '');
    for (let count = 0; rest; count++) {
        const found = PARAMETER.exec(rest);
        const key = found && found[1] ? found[1].toLowerCase() : '';
        if (!found || count > MAX_PARAMETERS || (key && key in options)) {
            return undefined;
        }
        options[key] = found[2] === undefined ? (found[3] || '').replace(/[ \t]+$/, '') : found[2];
        rest = rest.slice(found[0].length);
    }
    const mentions = header.split(new RegExp(`;\\s*${wanted}\\s*[=*]`, 'i')).length - 1;
    return mentions === 1 && wanted in options ? options : undefined;
}

export default { route, models };
