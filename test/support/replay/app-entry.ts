import { startApp } from '../../../main/app/start-app';
import { inheritedDeck, settleBeforeSelecting } from './deck';

settleBeforeSelecting();
startApp({ wrapHost: inheritedDeck() });
